package agent

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMachineThatTheEmbeddedFleetDoesNotKnowKeepsTheNetworkOfTheMedia(t *testing.T) {
	b, embedded := newTestAgent(t), t.TempDir()
	write(t, filepath.Join(embedded, "fleet.yaml"), "version: 1\nname: dc1\n")
	write(t, filepath.Join(embedded, "machines.csv"), "mac,hostname\n52:54:00:00:00:09,other\n")
	write(t, filepath.Join(embedded, "rules/all.yaml"), "name: all\nnics: {uplink: {}}\nnetwork: {lan: {ports: uplink, addresses: [192.0.2.9/24]}}\n")
	b.NetworkFleet = b.Fetcher.Load(t.Context(), embedded)
	require.Empty(t, b.NetworkFleet.Problems)
	b.edit("machines.csv", "mac,hostname\n52:54:00:00:00:01,added-later\n")
	var log strings.Builder
	b.Log = zerolog.New(&log)

	result, err := b.Wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "added-later", result.Plan.Hostname)
	assert.True(t, b.network.Current().IsZero())
	assert.Regexp(t, `using DHCP or the media's --network-keyfile.*no row names this machine`, log.String())
}
