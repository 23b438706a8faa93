package main

test_an_empty_plan_passes if {
	count(deny) == 0 with input as parse_config("json", "{}")
}
