"""Fits the fingerprint's network on generated surfaces alone: `python -m papergrain.identification.fitting`."""
