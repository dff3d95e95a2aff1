"""What photo and text encoders share: their settings, identity, weights and runtimes."""
