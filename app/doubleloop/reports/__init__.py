"""Tables and plots of finished cells."""
