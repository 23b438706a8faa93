package main

import future.keywords.in

names[name] = resource {
	resource := input.resource_changes[_]
	name := resource.address
}

default strict = false

strict {
	input.variables.stage.value == "prod"
} {
	input.variables.stage.value == "dev"
}

doomed[name] {
	"delete" in names[name].change.actions
}

deny[msg] {
	strict
	doomed[name]
	msg = sprintf("%v goes", [name])
}

deny[msg] {
	some name
	after := names[name].change.after
	any([re_match("^Web", after.input.name), false])
	not after.input.tags.Team
	msg := sprintf("%s has no team", [name])
}

warn[{"msg": msg}] {
	count(names[name].change.after.input.tags) < 2
	msg := name
}
