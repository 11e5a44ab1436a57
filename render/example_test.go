package render_test

import (
	"encoding/json"
	"fmt"
	"log"

	"example.com/piezo/inspect"
	"example.com/piezo/render"
	"example.com/piezo/rules"
)

func ExampleRenderer_Render() {
	facts, err := inspect.ReadFile("../examples/homelab/facts/nas.json")
	if err != nil {
		log.Fatal(err)
	}
	decision := rules.Load(rules.Checkout{Dir: "../examples/homelab"}, nil).Decide(facts)
	renderer, err := render.New(render.Options{Sealed: true})
	if err != nil {
		log.Fatal(err)
	}

	config, problems := renderer.Render(decision)
	if err := problems.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("the Ignition config is JSON:", json.Valid(config.Ignition))
	for _, profile := range config.Network {
		fmt.Println("network profile:", profile.Name)
	}
	// Output:
	// the Ignition config is JSON: true
	// network profile: lan0.nmconnection
}
