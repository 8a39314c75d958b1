"""What detectors and verifiers make of a video, and how those of many videos are kept together."""
