"""Running configurations on a data set, through the same index that users search."""
