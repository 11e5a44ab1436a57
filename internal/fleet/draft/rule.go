package draft

import "go.yaml.in/yaml/v3"

// A Rule is the part of a rule that a draft can write.
type Rule struct {
	Name      string                `yaml:"name"`
	Overrides []string              `yaml:"overrides,omitempty,flow"`
	Match     Match                 `yaml:"match,omitempty"`
	Require   Match                 `yaml:"require,omitempty"`
	Vars      map[string]*yaml.Node `yaml:"vars,omitempty"`
	Disks     map[string]Role       `yaml:"disks,omitempty"`
	Protect   []Match               `yaml:"protect,omitempty"`
	NICs      map[string]Role       `yaml:"nics,omitempty"`
	Network   map[string]*Interface `yaml:"network,omitempty"`
	Templates []string              `yaml:"templates,omitempty,flow"`
	Install   Install               `yaml:"install,omitempty"`
}

// A Match maps facts to matchers.
type Match map[string]*yaml.Node

// A Role chooses disks or ports. It has no erase: only a person writes that.
type Role struct {
	Match Match      `yaml:"match,omitempty,flow"`
	Pick  string     `yaml:"pick,omitempty"`
	LUKS  *yaml.Node `yaml:"luks,omitempty"`
}

// An Interface is an entry of network.
type Interface struct {
	Type      string            `yaml:"type"`
	Ports     []string          `yaml:"ports,omitempty,flow"`
	Parent    string            `yaml:"parent,omitempty"`
	ID        int               `yaml:"id,omitempty"`
	Mode      string            `yaml:"mode,omitempty"`
	Options   map[string]Quoted `yaml:"options,omitempty,flow"`
	MTU       int               `yaml:"mtu,omitempty"`
	IPv4      string            `yaml:"ipv4,omitempty"`
	IPv6      string            `yaml:"ipv6,omitempty"`
	Addresses []Quoted          `yaml:"addresses,omitempty,flow"`
	Gateway   []Quoted          `yaml:"gateway,omitempty,flow"`
	DNS       []Quoted          `yaml:"dns,omitempty,flow"`
	Search    []Quoted          `yaml:"search,omitempty,flow"`
	Routes    []Route           `yaml:"routes,omitempty"`
}

// A Route is a static route.
type Route struct {
	To     Quoted `yaml:"to"`
	Via    Quoted `yaml:"via,omitempty"`
	Metric int    `yaml:"metric,omitempty"`
	Table  int    `yaml:"table,omitempty"`
}

// Install is the settings under install.
type Install struct {
	Kargs          []Quoted `yaml:"kargs,omitempty"`
	Image          Image    `yaml:"image,omitempty"`
	SavePartitions []Quoted `yaml:"save_partitions,omitempty,flow"`
}

// An Image is a named OS image.
type Image struct {
	URL      Quoted `yaml:"url,omitempty"`
	Insecure bool   `yaml:"insecure,omitempty"`
}
