"""The task "which bottom goes with this top, for this user, now": its data, lists and models' inputs."""
