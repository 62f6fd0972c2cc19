"""Adversarial test of the hindcast verdict: gaming strategies scored in synthetic worlds."""
