"""The measures themselves. They know matches and rankings, and nothing of any data set or method."""
