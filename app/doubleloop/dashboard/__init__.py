"""Pages rendered on the server. They read through the services, and their buttons call the API."""
