"""SIFT points and the vocabulary of visual words, which `sift-bow` and `key-frames` share."""
