"""One optional integration each. Neither the core nor another extension imports it."""
