import uuid

import django.contrib.auth.models
import django.contrib.auth.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import units.models.base


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("counter", models.CharField(db_index=True, max_length=64)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("kind", models.CharField(choices=[("Worker", "Worker"), ("Sweeper", "Sweeper")], max_length=16)),
                ("host", models.CharField(max_length=255)),
                ("pid", models.PositiveIntegerField()),
                ("queues", units.models.base.JSONTextField(default=list)),
                ("seen_at", models.DateTimeField(help_text="By the database's clock.")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Organization",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("slug", models.CharField(max_length=128, unique=True)),
                ("display_name", models.CharField(blank=True, max_length=255)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Unit",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("slug", models.CharField(max_length=128)),
                ("display_name", models.CharField(blank=True, max_length=255)),
                ("labels", models.JSONField(blank=True, default=dict)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("deleted_at", models.DateTimeField(blank=True, null=True)),
                ("toolchain", models.CharField(max_length=64)),
                ("annotations", models.JSONField(blank=True, default=dict)),
                ("head_number", models.PositiveIntegerField(default=0)),
                (
                    "upstream_revision_number",
                    models.PositiveIntegerField(default=0, help_text="The one last taken; 0 if no clone."),
                ),
                (
                    "upstream_pins",
                    units.models.base.JSONTextField(
                        default=list, help_text="Local overrides that upstream has come to agree with."
                    ),
                ),
                (
                    "is_live",
                    models.BooleanField(default=False, help_text="Something of it exists on its target, or may."),
                ),
                (
                    "live_revision_number",
                    models.PositiveIntegerField(default=0, help_text="The one last applied in full; 0 if none."),
                ),
                ("drifted", models.BooleanField(default=False)),
                (
                    "state_serial",
                    models.PositiveIntegerField(default=0, help_text="Goes up whenever earlier plans stop holding."),
                ),
                (
                    "upstream",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="clones",
                        to="units.unit",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("number", models.PositiveIntegerField()),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("Create", "Create"),
                            ("Edit", "Edit"),
                            ("Restore", "Restore"),
                            ("Function", "Function"),
                            ("Revert", "Revert"),
                            ("Trigger", "Trigger"),
                            ("Clone", "Clone"),
                            ("Upgrade", "Upgrade"),
                            ("Link", "Link"),
                            ("Adopt", "Adopt"),
                        ],
                        max_length=32,
                    ),
                ),
                ("encoding", models.CharField(help_text="How the text was encoded when it came in.", max_length=32)),
                ("size", models.PositiveIntegerField(help_text="The text's length in UTF-8 bytes.")),
                ("content_hash", models.IntegerField()),
                (
                    "redacted",
                    models.BooleanField(default=False, help_text="The text holds the marker of a redacted value."),
                ),
                ("description", models.TextField(blank=True)),
                (
                    "details",
                    units.models.base.JSONTextField(
                        default=dict, help_text="Which functions, triggers, upstream or link made the mutations."
                    ),
                ),
                ("mutations", units.models.base.JSONTextField(default=list)),
                ("text", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Space",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("slug", models.CharField(max_length=128)),
                ("display_name", models.CharField(blank=True, max_length=255)),
                ("labels", models.JSONField(blank=True, default=dict)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("deleted_at", models.DateTimeField(blank=True, null=True)),
                ("required_approvals", models.PositiveSmallIntegerField(default=0)),
                ("allow_self_approval", models.BooleanField(default=False)),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="spaces", to="units.organization"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Target",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("slug", models.CharField(max_length=128)),
                ("display_name", models.CharField(blank=True, max_length=255)),
                ("provider", models.CharField(max_length=255)),
                ("config", units.models.base.JSONTextField(default=dict)),
                ("sealed_credentials", models.TextField(help_text="See `units.sealing`.")),
                (
                    "credential_names",
                    units.models.base.JSONTextField(default=list, help_text="Which credentials are stored."),
                ),
                ("drift_check_seconds", models.PositiveIntegerField(default=0, help_text="0 checks only on demand.")),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined")),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "abstract": False,
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "kind",
                    models.CharField(choices=[("Needs", "Needs"), ("Value", "Value")], default="Needs", max_length=16),
                ),
                (
                    "source",
                    units.models.base.JSONTextField(
                        default=dict, help_text="Of a value link: a `functions.carrying.Location` in the provider."
                    ),
                ),
                (
                    "destination",
                    units.models.base.JSONTextField(default=dict, help_text="Of a value link: a Location in the unit."),
                ),
                (
                    "written",
                    units.models.base.JSONTextField(
                        default=dict, help_text="Of a value link: the `Value` that it wrote last."
                    ),
                ),
                (
                    "maker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "provider",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="incoming_links", to="units.unit"
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="links", to="units.unit"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Operation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision_number", models.PositiveIntegerField(help_text="Fixed when a plan or an apply is queued.")),
                (
                    "state_serial",
                    models.PositiveIntegerField(
                        help_text="The unit's, when the work began; null until then.", null=True
                    ),
                ),
                ("plan", units.models.base.JSONTextField(default=dict, help_text="What would be done, or was.")),
                ("drift", units.models.base.JSONTextField(default=list)),
                ("after", models.ManyToManyField(related_name="before", to="units.operation")),
                (
                    "unit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="operations", to="units.unit"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("editor", "Editor"),
                            ("approver", "Approver"),
                            ("admin", "Admin"),
                        ],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="memberships", to="units.organization"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="InvocationList",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("slug", models.CharField(max_length=128)),
                ("display_name", models.CharField(blank=True, max_length=255)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("invocations", units.models.base.JSONTextField(default=list)),
                ("num_filters", models.PositiveIntegerField(default=0)),
                ("stop_on_error", models.BooleanField(default=False)),
                (
                    "author",
                    models.ForeignKey(
                        help_text="Who saved it last.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="units.organization",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("editor", "Editor"),
                            ("approver", "Approver"),
                            ("admin", "Admin"),
                        ],
                        max_length=16,
                    ),
                ),
                ("note", models.CharField(blank=True, max_length=255)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("Open", "Open"),
                            ("Accepted", "Accepted"),
                            ("Revoked", "Revoked"),
                            ("Expired", "Expired"),
                            ("Void", "Void"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "accepted_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "maker",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="invitations", to="units.organization"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Filter",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("slug", models.CharField(max_length=128)),
                ("display_name", models.CharField(blank=True, max_length=255)),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("where", models.TextField(blank=True)),
                ("where_data", models.TextField(blank=True)),
                ("resource_type", models.TextField(blank=True)),
                (
                    "author",
                    models.ForeignKey(
                        help_text="Who saved it last.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="units.organization",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Progress",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("resource", models.TextField()),
                ("action", models.CharField(max_length=16)),
                ("status", models.CharField(max_length=16)),
                ("message", models.TextField(blank=True)),
                (
                    "operation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="progress", to="units.operation"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Projection",
            fields=[
                (
                    "unit",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="projection",
                        serialize=False,
                        to="units.unit",
                    ),
                ),
                (
                    "size",
                    models.PositiveIntegerField(
                        help_text="Of `resources`, so that a search can bound what it reads at once."
                    ),
                ),
                ("resources", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="UnitState",
            fields=[
                (
                    "unit",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="state",
                        serialize=False,
                        to="units.unit",
                    ),
                ),
                (
                    "attempted_number",
                    models.PositiveIntegerField(default=0, help_text="The revision last applied, even in part."),
                ),
                ("needs_person", models.TextField(blank=True, help_text="Why no run may go on by itself.")),
                ("applied_at", models.DateTimeField(null=True)),
                ("refreshed_at", models.DateTimeField(null=True)),
                ("refresh_due_at", models.DateTimeField(db_index=True, null=True)),
                ("drift", units.models.base.JSONTextField(default=list)),
                ("resources", units.models.base.JSONTextField(default=list, help_text="Masked LiveResource records.")),
                (
                    "live_text",
                    units.models.base.JSONTextField(default=str, help_text="The masked LiveState that functions get."),
                ),
                ("sealed_state", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Fill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "written",
                    units.models.base.JSONTextField(
                        help_text="A `functions.filling.Written`: resource, keyed path and value."
                    ),
                ),
                (
                    "link",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="fills", to="units.link"
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="fills", to="units.unit"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="unit",
            name="head_revision",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="units.revision",
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="author",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="unit",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="revisions", to="units.unit"
            ),
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", models.TextField()),
                ("requests_changes", models.BooleanField(default=False)),
                ("resolved_at", models.DateTimeField(blank=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="comments", to="units.revision"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("comment", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="approvals",
                        to="units.revision",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "needed_role",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("viewer", "Viewer"),
                            ("editor", "Editor"),
                            ("approver", "Approver"),
                            ("admin", "Admin"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("Functions", "Functions"),
                            ("Triggers", "Triggers"),
                            ("Commit", "Commit"),
                            ("Revert", "Revert"),
                            ("Upgrade", "Upgrade"),
                            ("Links", "Links"),
                            ("Plan", "Plan"),
                            ("Apply", "Apply"),
                            ("Refresh", "Refresh"),
                            ("Destroy", "Destroy"),
                            ("Discover", "Discover"),
                            ("Import", "Import"),
                        ],
                        max_length=32,
                    ),
                ),
                (
                    "parameters",
                    units.models.base.JSONTextField(
                        default=dict, help_text="What the kind's handler needs, under its REST names."
                    ),
                ),
                ("dry_run", models.BooleanField(default=False)),
                ("description", models.TextField(blank=True)),
                ("idempotency_key", models.CharField(blank=True, max_length=255)),
                ("request_digest", models.CharField(blank=True, max_length=64)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("Queued", "Queued"),
                            ("Running", "Running"),
                            ("Succeeded", "Succeeded"),
                            ("Failed", "Failed"),
                            ("Cancelled", "Cancelled"),
                        ],
                        default="Queued",
                        max_length=16,
                    ),
                ),
                ("total", models.PositiveIntegerField(default=0)),
                (
                    "space_totals",
                    units.models.base.JSONTextField(
                        default=dict, help_text="Units selected by space ID, for those who see only some."
                    ),
                ),
                ("done", models.PositiveIntegerField(default=0)),
                ("changed", models.PositiveIntegerField(default=0)),
                ("errors", models.PositiveIntegerField(default=0)),
                (
                    "failed_validations",
                    models.PositiveIntegerField(default=0, help_text="Units on which a validation did not pass."),
                ),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "pruned_at",
                    models.DateTimeField(blank=True, help_text="Since when its results count as gone.", null=True),
                ),
                (
                    "emptied",
                    models.BooleanField(default=False, help_text="The last of its pruned rows has been deleted."),
                ),
                (
                    "actor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="units.organization",
                    ),
                ),
                (
                    "origin",
                    models.ForeignKey(
                        blank=True,
                        help_text="The preview that a commit writes, or the run that a revert undoes.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sequels",
                        to="units.run",
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="units.unit",
                    ),
                ),
                (
                    "reached_spaces",
                    models.ManyToManyField(
                        help_text="Their viewers can see the run.", related_name="+", to="units.space"
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="units.space",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="revision",
            name="run",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="revisions",
                to="units.run",
            ),
        ),
        migrations.AddField(
            model_name="operation",
            name="run",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="operations", to="units.run"
            ),
        ),
        migrations.CreateModel(
            name="Discovered",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("identity", units.models.base.JSONTextField(default=dict)),
                ("display_name", models.TextField(blank=True)),
                ("diagnostics", units.models.base.JSONTextField(default=list)),
                ("cut_short", models.BooleanField(default=False, help_text="The limit ended the list here.")),
                (
                    "resource",
                    units.models.base.JSONTextField(default=dict, help_text="Masked; empty unless it was asked for."),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="discovered", to="units.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("queue", models.CharField(max_length=32)),
                ("unit_ids", units.models.base.JSONTextField()),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("lease_token", models.UUIDField(null=True)),
                ("lease_expires_at", models.DateTimeField(null=True)),
                ("announced_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "operation",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batch",
                        to="units.operation",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="batches", to="units.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RunResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("base_number", models.PositiveIntegerField(help_text="The revision that was worked on.")),
                (
                    "revision_number",
                    models.PositiveIntegerField(help_text="The revision that was written, or else the base."),
                ),
                ("success", models.BooleanField()),
                ("changed", models.BooleanField(default=False)),
                ("filtered", models.BooleanField(default=False, help_text="A filter ended the list early.")),
                (
                    "passed",
                    models.BooleanField(
                        help_text="Whether every validation passed; null if there was none.", null=True
                    ),
                ),
                (
                    "group",
                    models.CharField(blank=True, help_text="Equal for units that got the same change.", max_length=32),
                ),
                ("summary", models.TextField(blank=True, help_text="The group's change, in words.")),
                (
                    "triggers_digest",
                    models.CharField(blank=True, help_text="Of the triggers that were in force.", max_length=64),
                ),
                (
                    "conflicts",
                    units.models.base.JSONTextField(default=list, help_text="The changes that a merge held back."),
                ),
                (
                    "extra",
                    units.models.base.JSONTextField(
                        default=dict, help_text="What changed besides the text, for the handler to write or undo."
                    ),
                ),
                ("error_messages", units.models.base.JSONTextField(default=list)),
                ("outputs", units.models.base.JSONTextField(default=dict)),
                ("mutations", units.models.base.JSONTextField(default=list)),
                ("diff", models.TextField(blank=True)),
                ("trigger_results", units.models.base.JSONTextField(default=list)),
                (
                    "proposal",
                    units.models.base.JSONTextField(default=dict, help_text="What a dry run would have written."),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="results", to="units.run"
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="run_results", to="units.unit"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="unit",
            name="space",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="units", to="units.space"
            ),
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("action", models.CharField(help_text="Such as `revision.create`.", max_length=64)),
                ("details", units.models.base.JSONTextField(default=dict)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
                    models.ForeignKey(
                        db_index=False,
                        help_text="Null for a server command.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="units.organization",
                    ),
                ),
                (
                    "unit",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="units.unit"
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="units.space"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SpaceRole",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("viewer", "Viewer"),
                            ("editor", "Editor"),
                            ("approver", "Approver"),
                            ("admin", "Admin"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "membership",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="role_overrides",
                        to="units.membership",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="role_overrides", to="units.space"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="unit",
            name="target",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="units",
                to="units.target",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="author",
            field=models.ForeignKey(
                help_text="Who saved it last.",
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="space",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="targets", to="units.space"
            ),
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(help_text="See `units.services.states.claim_key`.", max_length=64)),
                (
                    "unit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="claims", to="units.unit"
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="claims",
                        to="units.target",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.CharField(max_length=255)),
                ("prefix", models.CharField(max_length=16)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_at", models.DateTimeField(blank=True, null=True)),
                ("last_used_at", models.DateTimeField(blank=True, null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Trigger",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("slug", models.CharField(max_length=128)),
                ("description", models.TextField(blank=True)),
                (
                    "event",
                    models.CharField(
                        choices=[("Mutation", "Mutation"), ("PreClone", "PreClone"), ("PostClone", "PostClone")],
                        max_length=16,
                    ),
                ),
                ("toolchain", models.CharField(max_length=64)),
                ("function_name", models.CharField(max_length=255)),
                ("arguments", units.models.base.JSONTextField(default=list)),
                ("where_resource", models.TextField(blank=True)),
                ("warn", models.BooleanField(default=False, help_text="Not passing is a warning instead of a gate.")),
                ("disabled", models.BooleanField(default=False)),
                ("mutating", models.BooleanField(default=False)),
                (
                    "contextual",
                    models.BooleanField(default=False, help_text="Its result can depend on more than the text."),
                ),
                (
                    "version",
                    models.PositiveIntegerField(default=1, help_text="Goes up whenever earlier results stop counting."),
                ),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "organization",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="triggers", to="units.organization"
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="triggers",
                        to="units.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TriggerResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                ("passed", models.BooleanField()),
                ("checked_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "finding",
                    units.models.base.JSONTextField(help_text="The ValidationResult, with its Reason, Path and Line."),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="trigger_results",
                        to="units.revision",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="units.run"
                    ),
                ),
                (
                    "trigger",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="results",
                        to="units.trigger",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="UpgradeConflict",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "upstream_revision_number",
                    models.PositiveIntegerField(help_text="The upstream revision that was being taken."),
                ),
                ("change", units.models.base.JSONTextField(help_text="A `functions.merge.conflicts.Conflict`.")),
                (
                    "unit",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="conflicts", to="units.unit"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Validation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        help_text="Identifies the check, so that repeating it replaces the verdict.", max_length=64
                    ),
                ),
                ("passed", models.BooleanField()),
                ("checked_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("invocation", units.models.base.JSONTextField()),
                ("results", units.models.base.JSONTextField()),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="validations",
                        to="units.revision",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="validations", to="units.run"
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("organization", "user"), name="one_membership_per_user"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.CheckConstraint(
                condition=models.Q(("role", "none"), _negated=True), name="membership_has_a_role"
            ),
        ),
        migrations.AddConstraint(
            model_name="invocationlist",
            constraint=models.UniqueConstraint(fields=("organization", "slug"), name="one_invocationlist_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="filter",
            constraint=models.UniqueConstraint(fields=("organization", "slug"), name="one_filter_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "Needs")), fields=("unit", "provider"), name="one_needs_link_per_pair"
            ),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.CheckConstraint(
                condition=models.Q(("unit", models.F("provider")), _negated=True), name="no_link_to_itself"
            ),
        ),
        migrations.AddConstraint(
            model_name="comment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("requests_changes", True), ("resolved_at", None)),
                fields=("revision", "user"),
                name="one_open_request_per_user",
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(fields=("revision", "user"), name="one_approval_per_user"),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(fields=("unit", "number"), name="one_revision_per_number"),
        ),
        migrations.AddConstraint(
            model_name="operation",
            constraint=models.UniqueConstraint(fields=("run", "unit"), name="one_operation_per_unit"),
        ),
        migrations.AddIndex(
            model_name="runresult",
            index=models.Index(fields=["run", "group", "passed"], name="results_by_group"),
        ),
        migrations.AddConstraint(
            model_name="runresult",
            constraint=models.UniqueConstraint(fields=("run", "unit"), name="one_result_per_unit"),
        ),
        migrations.AddConstraint(
            model_name="space",
            constraint=models.UniqueConstraint(
                condition=models.Q(("deleted_at", None)),
                fields=("organization", "slug"),
                name="one_live_space_per_slug",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["organization", "-created_at"], name="runs_newest_first"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("emptied", False)), fields=["pruned_at", "finished_at"], name="runs_to_prune"
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key", ""), _negated=True),
                fields=("organization", "actor", "idempotency_key"),
                name="one_run_per_idempotency_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("kind", "Commit"), ("status__in", ("Queued", "Running", "Succeeded")), ("total__gt", 0)
                ),
                fields=("origin",),
                name="one_commit_per_preview",
            ),
        ),
        migrations.AddIndex(
            model_name="auditevent",
            index=models.Index(fields=["organization", "-id"], name="audit_newest_first"),
        ),
        migrations.AddConstraint(
            model_name="spacerole",
            constraint=models.UniqueConstraint(fields=("space", "membership"), name="one_override_per_member"),
        ),
        migrations.AddIndex(
            model_name="unit",
            index=models.Index(
                condition=models.Q(("deleted_at", None)), fields=["updated_at", "id"], name="units_by_change"
            ),
        ),
        migrations.AddIndex(
            model_name="unit",
            index=models.Index(
                condition=models.Q(("deleted_at", None)), fields=["created_at", "id"], name="units_by_age"
            ),
        ),
        migrations.AddIndex(
            model_name="unit",
            index=models.Index(
                condition=models.Q(("deleted_at", None), _negated=True), fields=["space", "slug"], name="deleted_units"
            ),
        ),
        migrations.AddIndex(
            model_name="unit",
            index=models.Index(
                condition=models.Q(("deleted_at", None), ("drifted", True)),
                fields=["space", "slug"],
                name="drifted_units",
            ),
        ),
        migrations.AddConstraint(
            model_name="unit",
            constraint=models.UniqueConstraint(
                condition=models.Q(("deleted_at", None)), fields=("space", "slug"), name="one_live_unit_per_slug"
            ),
        ),
        migrations.AddConstraint(
            model_name="target",
            constraint=models.UniqueConstraint(fields=("space", "slug"), name="one_target_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="claim",
            constraint=models.UniqueConstraint(fields=("target", "key"), name="one_owner_per_identity"),
        ),
        migrations.AddConstraint(
            model_name="trigger",
            constraint=models.UniqueConstraint(fields=("space", "slug"), name="one_space_trigger_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="trigger",
            constraint=models.UniqueConstraint(
                condition=models.Q(("space", None)), fields=("organization", "slug"), name="one_org_trigger_per_slug"
            ),
        ),
        migrations.AddConstraint(
            model_name="triggerresult",
            constraint=models.UniqueConstraint(
                fields=("revision", "trigger", "version"), name="one_result_per_trigger_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="validation",
            constraint=models.UniqueConstraint(fields=("revision", "key"), name="one_verdict_per_check"),
        ),
    ]
