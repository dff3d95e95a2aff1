"""Made-up data with a planted rule. It shows that the parts are wired right, and nothing about quality."""
