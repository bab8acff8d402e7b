"""A user's own Gymnasium environments as the levels of `transfer`."""
