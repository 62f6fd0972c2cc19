"""Point-in-time replay and verification of hazard-warning models."""
