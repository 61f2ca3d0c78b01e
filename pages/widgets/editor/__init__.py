"""The labelling editor. Its browser half is in `static`, and talks to `pages.server.editor_routes`."""
