"""Families of models. Each proposes candidates for the one score to rank."""
