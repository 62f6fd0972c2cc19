"""Twin experiment: validate the hindcast on a synthetic world whose true skill is known."""
