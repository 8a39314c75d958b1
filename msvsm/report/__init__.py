"""Results for people: in words, and as the page that `--report` writes, one file that works offline."""
