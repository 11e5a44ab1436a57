package rules_test

import (
	"fmt"
	"log"

	"example.com/piezo/inspect"
	"example.com/piezo/rules"
)

func ExampleFleet_Decide() {
	facts, err := inspect.ReadFile("../examples/homelab/facts/mini1.json")
	if err != nil {
		log.Fatal(err)
	}
	fleet := rules.Load(rules.Checkout{Dir: "../examples/homelab"}, nil)

	decision := fleet.Decide(facts)
	fmt.Println("rules:", decision.Rules)
	fmt.Println("os disk:", decision.Disks[rules.OS].Disks[0].Name)
	// Output:
	// rules: [mini]
	// os disk: nvme0n1
}
