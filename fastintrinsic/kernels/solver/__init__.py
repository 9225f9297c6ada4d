"""Images from their derivatives: the weighted Poisson solver."""
