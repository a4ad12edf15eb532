"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "counters",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("project", "name", "label", name=op.f("pk_counters")),
    )
    op.create_table(
        "experiments",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("webhook", sa.JSON()),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_experiments")),
    )
    op.create_index(op.f("ix_experiments_project_id"), "experiments", ["project", "id"])
    op.create_index(op.f("ix_experiments_status"), "experiments", ["status"])
    op.create_table(
        "logs",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_logs")),
    )
    op.create_table(
        "marks",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("root_cause", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("link", sa.Text()),
        sa.Column("note", sa.Text()),
        sa.PrimaryKeyConstraint("project", "root_cause", name=op.f("pk_marks")),
    )
    op.create_table(
        "overrides",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("root_cause", sa.Text(), nullable=False),
        sa.Column("failures", sa.JSON(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.PrimaryKeyConstraint("project", "name", name=op.f("pk_overrides")),
    )
    op.create_table(
        "signing_keys",
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("purpose", name=op.f("pk_signing_keys")),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("name", sa.Text()),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("can_write", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("revoked_at", sa.DateTime()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_tokens_digest")),
    )
    op.create_table(
        "archives",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("claim", sa.Text()),
        sa.Column("lease_until", sa.DateTime()),
        sa.Column("error", sa.Text()),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("pairs", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_archives_experiment_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_archives")),
    )
    op.create_index(op.f("ix_archives_experiment_id"), "archives", ["experiment_id"])
    op.create_index(op.f("ix_archives_status"), "archives", ["status"])
    op.create_table(
        "comparisons",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("experiment_id", sa.Text()),
        sa.Column("name", sa.Text()),
        sa.Column("key", sa.Text()),
        sa.Column("stated", sa.JSON(), nullable=False),
        sa.Column("runner", sa.Text()),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("webhook", sa.JSON()),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("claim", sa.Text()),
        sa.Column("lease_until", sa.DateTime()),
        sa.Column("error", sa.Text()),
        sa.Column("bulk", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("queued_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime()),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("verdict", sa.Text()),
        sa.Column("cause", sa.Text()),
        sa.Column("summary", sa.Text()),
        sa.Column("untested", sa.Boolean(), nullable=False),
        sa.Column("retry", sa.Boolean(), nullable=False),
        sa.Column("package", sa.Text()),
        sa.Column("baseline_toolchain", sa.Text()),
        sa.Column("candidate_toolchain", sa.Text()),
        sa.Column("root_cause", sa.Text()),
        sa.Column("title", sa.Text()),
        sa.Column("culprit", sa.Text()),
        sa.Column("culprit_version", sa.Text()),
        sa.Column("in_dependency", sa.Boolean(), nullable=False),
        sa.Column("several_causes", sa.Boolean(), nullable=False),
        sa.Column("override", sa.Text()),
        sa.Column("override_note", sa.Text()),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_comparisons_experiment_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_comparisons")),
        sa.UniqueConstraint("experiment_id", "name", name=op.f("uq_comparisons_experiment_id_name")),
        sa.UniqueConstraint("key", "project", name=op.f("uq_comparisons_key_project")),
    )
    op.create_index(op.f("ix_comparisons_experiment_id_status"), "comparisons", ["experiment_id", "status"])
    op.create_index(op.f("ix_comparisons_project_id"), "comparisons", ["project", "id"])
    op.create_index(op.f("ix_comparisons_status_bulk_queued_at"), "comparisons", ["status", "bulk", "queued_at"])
    op.create_table(
        "archive_pieces",
        sa.Column("archive_id", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["archive_id"], ["archives.id"], name=op.f("fk_archive_pieces_archive_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("archive_id", "file", "number", name=op.f("pk_archive_pieces")),
    )
    op.create_table(
        "attempts",
        sa.Column("comparison_id", sa.Text(), nullable=False),
        sa.Column("side", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("job", sa.Text()),
        sa.Column("result", sa.Text()),
        sa.ForeignKeyConstraint(
            ["comparison_id"], ["comparisons.id"], name=op.f("fk_attempts_comparison_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["digest"], ["logs.digest"], name=op.f("fk_attempts_digest")),
        sa.PrimaryKeyConstraint("comparison_id", "side", "number", name=op.f("pk_attempts")),
    )
    op.create_index(op.f("ix_attempts_digest"), "attempts", ["digest"])
    op.create_table(
        "idempotency_keys",
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("comparison_id", sa.Text()),
        sa.Column("experiment_id", sa.Text()),
        sa.Column("archive_id", sa.Text()),
        sa.ForeignKeyConstraint(
            ["archive_id"], ["archives.id"], name=op.f("fk_idempotency_keys_archive_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["comparison_id"], ["comparisons.id"], name=op.f("fk_idempotency_keys_comparison_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_idempotency_keys_experiment_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project", "key", name=op.f("pk_idempotency_keys")),
    )
    op.create_index(op.f("ix_idempotency_keys_archive_id"), "idempotency_keys", ["archive_id"])
    op.create_index(op.f("ix_idempotency_keys_comparison_id"), "idempotency_keys", ["comparison_id"])
    op.create_index(op.f("ix_idempotency_keys_experiment_id"), "idempotency_keys", ["experiment_id"])
    op.create_table(
        "reports",
        sa.Column("comparison_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["comparison_id"], ["comparisons.id"], name=op.f("fk_reports_comparison_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("comparison_id", "revision", name=op.f("pk_reports")),
    )
    op.create_table(
        "sightings",
        sa.Column("comparison_id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("package", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["comparison_id"], ["comparisons.id"], name=op.f("fk_sightings_comparison_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("comparison_id", name=op.f("pk_sightings")),
    )
    op.create_index(
        op.f("ix_sightings_project_package_comparison_id"), "sightings", ["project", "package", "comparison_id"]
    )
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("project", sa.Text(), nullable=False),
        sa.Column("comparison_id", sa.Text()),
        sa.Column("experiment_id", sa.Text()),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("receiver", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text()),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("next_attempt_at", sa.DateTime()),
        sa.Column("give_up_at", sa.DateTime(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["comparison_id"], ["comparisons.id"], name=op.f("fk_webhooks_comparison_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_webhooks_experiment_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_webhooks")),
    )
    op.create_index(op.f("ix_webhooks_comparison_id"), "webhooks", ["comparison_id"])
    op.create_index(op.f("ix_webhooks_experiment_id"), "webhooks", ["experiment_id"])
    op.create_index(op.f("ix_webhooks_next_attempt_at"), "webhooks", ["next_attempt_at"])
    op.create_index(op.f("ix_webhooks_project_id"), "webhooks", ["project", "id"])
    op.create_index(op.f("ix_webhooks_status"), "webhooks", ["status"])
    op.create_table(
        "webhook_attempts",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("webhook_id", sa.Text(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("status_code", sa.Integer()),
        sa.Column("error", sa.Text()),
        sa.ForeignKeyConstraint(
            ["webhook_id"], ["webhooks.id"], name=op.f("fk_webhook_attempts_webhook_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_webhook_attempts")),
    )
    op.create_index(op.f("ix_webhook_attempts_webhook_id"), "webhook_attempts", ["webhook_id"])
