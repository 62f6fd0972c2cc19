"""The built-in models, and the lookup of user-defined ones."""
