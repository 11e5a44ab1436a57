package expand

import (
	"fmt"
	"math/big"
	"net/netip"
	"strings"
)

// cidrhost returns the address with a given number in a network, as in Terraform.
// A negative number counts from the end, so -1 is the last address.
func cidrhost(_ *state, a []value) (value, error) {
	text, _ := a[0].text()
	prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
	if err != nil {
		return value{}, fmt.Errorf(`%s is not a network; write it like "192.0.2.0/24", before the number`, a[0])
	}
	number, err := a[1].integer()
	if err != nil {
		return value{}, err
	}
	first := prefix.Masked().Addr()
	size, offset := new(big.Int).Lsh(big.NewInt(1), uint(first.BitLen()-prefix.Bits())), big.NewInt(number)
	if number < 0 {
		offset.Add(offset, size)
	}
	if offset.Sign() < 0 || offset.Cmp(size) >= 0 {
		return value{}, fmt.Errorf("the network %s has no host number %s; use a smaller number or a larger network", a[0], a[1])
	}
	bytes := first.AsSlice()
	host, _ := netip.AddrFromSlice(offset.Add(offset, new(big.Int).SetBytes(bytes)).FillBytes(bytes))
	return value{v: host.String(), origin: (a[0].origin | a[1].origin) & Secret}, nil
}
