"""Generated stand-ins for captures and pages, for the demo, the tests and the docs."""
