"""Files that go into reports and bundles as they are."""
