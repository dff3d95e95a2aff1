"""How photos and texts are fed to a runtime, so that every core or the card stays busy."""
