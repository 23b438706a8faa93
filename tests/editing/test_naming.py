"""The names that new variables get."""

import pytest

from trueup.base.diagnostics import Source, Span
from trueup.editing.nearer.naming import inner_words, noun_of, plural, snake_case
from trueup.editing.nearer.sites import site_at
from trueup.hcl.syntax.parser import parse_body

CODE = """resource "kubernetes_deployment_v1" "this" {
  metadata {
    annotations = { "nginx.ingress.kubernetes.io/proxy-read-timeout" = 1 }
    labels      = { "pod-security.kubernetes.io/enforce" = 2, Team = 3, logLevel = 4 }
  }
  dynamic "ingress" {
    for_each = 7
    content {
      from_port = ingress.value
      to_port   = ingress.value
    }
  }
  spec {
    container {
      name = "app"
      env {
        name  = "LOG_LEVEL"
        value = 5
      }
    }
    container {
      name = "proxy"
      resources {
        limits = { memory = 6 }
      }
    }
  }
}
"""


@pytest.mark.parametrize(
    ("digit", "name"),
    [
        (1, "proxy_read_timeout"),
        (2, "pod_security_enforce"),
        (3, "labels_team"),
        (4, "log_level"),
        (5, "log_level"),
        (6, "proxy_limits_memory"),
        (7, "ingress_ports"),
    ],
)
def test_a_name_has_the_words_that_tell_the_value_from_its_neighbours(digit, name):
    source, start = Source("main.tf", CODE), CODE.index(f"= {digit}") + 2
    site = site_at(parse_body(source), Span(source, start, start + 1))
    assert snake_case(inner_words(site, is_short=True)) == name


@pytest.mark.parametrize(
    ("type", "nouns"),
    [
        ("kubernetes_pod_disruption_budget_v1", "disruption_budgets"),
        ("vault_approle_auth_backend_role", "approle_roles"),
        ("vault_policy", "policies"),
        ("aws_s3_bucket_lifecycle_configuration", "bucket_lifecycles"),
        ("kubernetes_ingress_v1", "ingress"),
    ],
)
def test_objects_are_called_by_the_end_of_their_type(type, nouns):
    (block,) = parse_body(Source("", f'resource "{type}" "a" {{}}')).blocks
    assert plural(noun_of(block)) == nouns
