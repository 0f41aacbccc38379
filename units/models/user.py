"""Accounts."""

from django.contrib.auth.models import AbstractUser


class User(AbstractUser):
    """An account. What it may do comes from its memberships alone, never from Django's staff flags."""
