package lib.plan

changing contains resource if {
	some resource in input.resource_changes
	resource.change.actions != ["no-op"]
}

of_type(type) := [resource | some resource in changing; resource.type == type]

default weight(_) := 1

weight(resource) := 10 if {
	"delete" in resource.change.actions
} else := 3 if {
	resource.change.actions[_] == "update"
}

is_quiet(resource) := false if "create" in resource.change.actions

else if resource.mode == "managed"
