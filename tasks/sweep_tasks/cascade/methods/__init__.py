"""Ways to choose seed sets, one to a file. The folders hold what several of them share."""
