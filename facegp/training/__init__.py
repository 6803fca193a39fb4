"""Learning a prior and the locator, on Lightning."""
