package install_test

import (
	"fmt"
	"log"

	"example.com/piezo/inspect"
	"example.com/piezo/install"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

// From a fleet's folder and a facts file to a plan. No disk is touched.
func ExampleNewPlan() {
	facts, err := inspect.ReadFile("../examples/homelab/facts/mini1.json")
	if err != nil {
		log.Fatal(err)
	}
	// The second argument fetches includes that are URLs. This fleet has none.
	fleet := rules.Load(rules.Checkout{Dir: "../examples/homelab"}, nil)
	// Sealed leaves secrets encrypted, so no key is needed.
	renderer, err := render.New(render.Options{Sealed: true})
	if err != nil {
		log.Fatal(err)
	}

	plan := install.NewPlan(fleet, renderer, facts)
	if err := plan.Problems.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Action, plan.Hostname, "on", plan.InstallDisk.Name)
	// Output: install mini1 on nvme0n1
}

// A refused plan says why in its problems.
func ExampleNewPlan_refused() {
	facts, err := inspect.ReadFile("../testdata/machines/san-blade.json")
	if err != nil {
		log.Fatal(err)
	}
	fleet := rules.Load(rules.Checkout{Dir: "../examples/homelab"}, nil)
	renderer, err := render.New(render.Options{Sealed: true})
	if err != nil {
		log.Fatal(err)
	}

	plan := install.NewPlan(fleet, renderer, facts)
	fmt.Println(plan.Action, "with exit code", plan.Problems.ExitCode())
	for _, p := range plan.Problems.Errors() {
		if p.Kind == rules.Unknown {
			fmt.Println("the machine is not in", p.File)
		}
	}
	// Output:
	// refuse with exit code 3
	// the machine is not in machines.csv
}
