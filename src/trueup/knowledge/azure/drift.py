"""Drift in Azure objects."""

from typing import Any

from trueup.knowledge.conditions import becomes, gains, hazards, lowered, turned_off, turned_on
from trueup.knowledge.model import Filled, Knowledge, Risk, Sibling

_EVERYWHERE = ("*", "0.0.0.0/0", "::/0", "Internet")


def _lets_in(rule: Any) -> bool:
    return isinstance(rule, dict) and (rule.get("access"), rule.get("direction")) == ("Allow", "Inbound")


def _is_open(rule: Any) -> bool:
    return _lets_in(rule) and rule.get("source_address_prefix") in _EVERYWHERE


def _named(type: str, link: str) -> Filled:
    """A collection of objects, each of which a sibling of the same name may have put there."""
    return Filled(
        (Sibling(type, link, lambda sibling: [sibling["name"]]),), lambda _, element: element["name"]
    )


_HAZARDS = (
    *hazards(Risk.HIGH, "opens a port to the internet", gains(_is_open), "*.security_rule"),
    *hazards(
        Risk.HIGH, "opens a port to the internet", becomes(*_EVERYWHERE), "*_rule.source_address_prefix*"
    ),
    *hazards(Risk.HIGH, "lets more traffic in", gains(_lets_in), "*.security_rule"),
    *hazards(
        Risk.HIGH, "lets more traffic in", becomes("Allow"), "*_security_rule.access", "*.default_action"
    ),
    *hazards(Risk.HIGH, "lets more traffic in", gains(), "*.ip_rules", "*.authorized_ip_ranges"),
    *hazards(Risk.HIGH, "changes which ports are open", gains(), "*_security_rule.destination_port_range*"),
    *hazards(Risk.HIGH, "makes a container public", becomes("blob", "container"), "*.container_access_type"),
    *hazards(
        Risk.HIGH,
        "makes it reachable from the internet",
        turned_on,
        *("*.public_network_access_enabled", "*.allow_nested_items_to_be_public"),
    ),
    *hazards(
        Risk.ELEVATED, "allows more", gains(), "azurerm_key_vault*_permissions", "*_role_definition.*actions"
    ),
    *hazards(
        Risk.ELEVATED, "allows a shared key", turned_on, "*.admin_enabled", "*.shared_access_key_enabled"
    ),
    *hazards(
        Risk.ELEVATED, "allows an old TLS", becomes("TLS1_0", "TLS1_1", "1.0", "1.1"), "*.min*_tls_version"
    ),
    *hazards(Risk.ELEVATED, "keeps backups for less time", lowered, "*.backup_retention_days"),
    *hazards(
        Risk.ELEVATED,
        "turns a protection off",
        turned_off,
        *("*.https_only", "*.https_traffic_only_enabled", "*.versioning_enabled", "*.local_account_disabled"),
    ),
)

AZURE = Knowledge(
    hazards=_HAZARDS,
    filled={
        "azurerm_network_security_group": {
            "security_rule": _named("azurerm_network_security_rule", "network_security_group_name")
        },
        "azurerm_route_table": {"route": _named("azurerm_route", "route_table_name")},
        "azurerm_virtual_network": {"subnet": _named("azurerm_subnet", "virtual_network_name")},
        "azurerm_key_vault": {
            "access_policy": Filled(
                (
                    Sibling(
                        "azurerm_key_vault_access_policy",
                        "key_vault_id",
                        lambda policy: [policy["object_id"]],
                    ),
                ),
                lambda _, policy: policy["object_id"],
            )
        },
        "azurerm_storage_account": {
            "network_rules": Filled((Sibling("azurerm_storage_account_network_rules", "storage_account_id"),))
        },
    },
    volatile=("azurerm_kubernetes_cluster*.node_count", 'azurerm_*.tags[[]"hidden-*'),
    delegated=("azurerm_kubernetes_cluster*.node_count", "azurerm_*_virtual_machine_scale_set.instances"),
    blind_spots={
        "azurerm_*_server": ("its administrator's password",),
        "azurerm_resource_group": ("role assignments that no root manages",),
    },
)
