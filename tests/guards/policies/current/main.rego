# METADATA
# title: What a platform team asks of every plan
package main

import data.lib.plan
import data.limits as limits
import rego.v1

score := sum([plan.weight(resource) | some resource in plan.changing])

deny contains sprintf("the plan scores %d, over %d", [score, limits.budget]) if score > limits.budget

deny_tags contains message if {
	some resource in plan.changing
	tags := object.get(resource.change.after.input, "tags", {})
	missing := {tag | some tag in limits.tags} - {tag | tags[tag]}
	count(missing) > 0
	message := sprintf("%s lacks the tags %v", [resource.address, missing])
}

violation contains {"msg": message, "details": {"port": rule.port}} if {
	resource := plan.of_type("terraform_data")[_]
	some rule in resource.change.after.input.ingress
	not inside(rule.from)
	message := sprintf("%s opens port %d to %q", [resource.address, rule.port, rule.from])
}

inside(range) if net.cidr_contains(limits.networks[_], range)

deny_wildcards contains message if {
	walk(input.planned_values, [_, value])
	statement := json.unmarshal(value.values.input.policy).Statement[_]
	every action in statement.Action { endswith(action, ":*") }
	message := concat(" ", [value.address, "allows", concat(",", statement.Action)])
}

warn contains message if {
	some resource in input.resource_changes
	not regex.match(`^[a-z]+-\d+$`, resource.change.after.input.name)
	message := sprintf("%s is badly named", [resource.address])
}

warn_quiet contains resource.address if {
	some resource in input.resource_changes
	plan.is_quiet(resource)
}

deny_excused contains "never seen" if true

warn_excused contains "never seen either" if true

exception contains rules if {
	input.variables.stage.value == "dev"
	rules := ["excused"]
}
