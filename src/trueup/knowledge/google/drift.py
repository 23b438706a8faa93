"""Drift in Google Cloud objects."""

from trueup.knowledge.conditions import anywhere, becomes, gains, hazards, lowered, turned_off
from trueup.knowledge.model import Knowledge, Risk

_ANYONE = ("allUsers", "allAuthenticatedUsers")
_EVERYWHERE = ("0.0.0.0/0", "::/0")

_HAZARDS = (
    *hazards(Risk.HIGH, "allows anyone", becomes(*_ANYONE), "*_iam_binding.members"),
    *hazards(
        Risk.HIGH,
        "allows anyone",
        lambda state, live: any(
            f'"{name}"' in (live or "") and f'"{name}"' not in (state or "") for name in _ANYONE
        ),
        "*_iam_policy.policy_data",
    ),
    *hazards(Risk.HIGH, "gives the role to someone else", gains(), "*_iam_binding.members"),
    *hazards(Risk.HIGH, "opens a port to the internet", becomes(*_EVERYWHERE), "*_firewall.source_ranges"),
    *hazards(
        Risk.HIGH,
        "lets more traffic in",
        gains(),
        "*_firewall.source_*",
        "*.authorized_networks",
        "*.cidr_blocks",
    ),
    *hazards(Risk.HIGH, "changes which ports are open", gains(), "google_compute_firewall.allow"),
    *hazards(Risk.HIGH, "lifts a block on public access", becomes("inherited"), "*.public_access_prevention"),
    *anywhere(
        Risk.HIGH,
        "makes it reachable from the internet",
        gains(),
        "google_*",
        "access_config",
        "ipv4_enabled",
    ),
    *hazards(Risk.ELEVATED, "allows more", gains(), "*_iam_custom_role.permissions"),
    *hazards(Risk.ELEVATED, "keeps backups for less time", lowered, "*.retained_backups"),
    *hazards(
        Risk.ELEVATED,
        "turns a protection off",
        turned_off,
        *("*.deletion_protection*", "*.uniform_bucket_level_access", "*.point_in_time_recovery_enabled"),
        *("*.versioning*.enabled", "*.backup_configuration*.enabled"),
    ),
)

GOOGLE = Knowledge(
    hazards=_HAZARDS,
    volatile=(
        "google_compute_*instance_group_manager.target_size",
        "google_container_cluster.node_pool*",
        "google_container_cluster.node_version",
        "google_container_node_pool.node_count",
        "google_container_node_pool.version",
        "google_sql_database_instance.maintenance_version",
        "google_sql_database_instance.settings*.disk_size",
    ),
    delegated=(
        "google_cloud_run_v2_*.client",
        "google_cloud_run_v2_*.client_version",
        'google_compute_instance.metadata[[]"ssh-keys"]',
        "google_container_node_pool.node_count",
    ),
    identities=dict.fromkeys(("containers", "env", "node_pool", "volumes"), ("name",)),
    blind_spots={
        "google_*_iam_member": ("other members of the same role",),
        "google_service_account": ("its keys",),
        "google_sql_user": ("its password",),
    },
)
