"""Accounts and their passwords."""

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from units.access import audit
from units.access.services import attempts
from units.common import clean
from units.common.errors import Conflict, Invalid
from units.models import Actor, User

USERNAME_LENGTH = 150
PASSWORD_LENGTH = 1024


def account_named(username: str) -> User:
    """The account with this name, or else an unsaved one."""
    username = User.normalize_username(clean.line(username, "Username", USERNAME_LENGTH))
    if user := User.objects.filter(username=username).first():
        return user
    user = User(username=username)
    user.set_unusable_password()
    try:
        user.clean_fields()
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field="Username") from error
    if not username.strip("."):
        raise Invalid("Username cannot be only dots.", field="Username")
    return user


def set_password(user: User, password: str, field: str = "Password") -> None:
    """Check the password and give it to the account, which the caller saves."""
    try:
        validate_password(clean.line(password, field, PASSWORD_LENGTH), user)
    except ValidationError as error:
        raise Invalid(" ".join(error.messages), field=field) from error
    user.set_password(password)


def change_password(*, actor: Actor, current_password: str, new_password: str) -> None:
    """Sessions are bound to the password's hash, so all of them end unless the caller renews one. Tokens go on."""
    user = actor.person
    if not user.has_usable_password():
        raise Conflict("This account has no password. An operator can give it one with add_user --password-stdin.")
    counted = attempts.count_password_check(actor=actor)
    if not user.check_password(clean.line(current_password, "CurrentPassword", PASSWORD_LENGTH)):
        raise Invalid("That is not your current password.", field="CurrentPassword")
    attempts.forgive(counted)
    checked = user.password
    set_password(user, new_password, "NewPassword")  # hashing is slow, so it stays out of the transaction
    with transaction.atomic():
        if not User.objects.filter(pk=user.pk, password=checked).update(password=user.password):
            raise Conflict("The password has just been changed by another request.")
        audit.record_everywhere(actor, "account.change_password")
