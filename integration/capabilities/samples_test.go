package capabilities_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/troupe-agent/troupe/integration/internal/world"
)

// connectSample connects one of NineA's public example manifests as it is, which dials nothing, and then pointed at a server of the spec's.
func connectSample(w *world.World, file, name string, to *upstream) {
	GinkgoHelper()
	path, err := filepath.Abs(filepath.Join("../../../shared/samples/integrations", file))
	Expect(err).NotTo(HaveOccurred())
	sample, err := os.ReadFile(path)
	if err != nil {
		Skip("NineA's example manifests are not beside this checkout: " + err.Error())
	}
	piping(w, string(sample), "cap", "connect", "-").Exits(0)
	Expect(w.Read(".troupe/integrations/" + name + ".yaml")).To(Equal(string(sample)))
	connect(w, regexp.MustCompile(`(?m)baseURL: .*$`).ReplaceAllString(string(sample), "baseURL: "+to.URL))
}

var _ = Describe("NineA's example manifests", func() {
	It("runs the weather workflow", func() {
		w, api := world.New(), serve(func(w http.ResponseWriter, r *http.Request) {
			answering(map[string]string{
				"/v1/search":   `{"results":[{"name":"São Paulo","country":"Brazil","latitude":-23.5475,"longitude":-46.63611}]}`,
				"/v1/forecast": `{"current":{"temperature_2m":21.5,"wind_speed_10m":7},"current_units":{"temperature_2m":"°C","wind_speed_10m":"km/h"}}`,
			}[r.URL.Path])(w, r)
		})
		connectSample(w, "open-meteo.yaml", "weather", api)
		Expect(search(w, "weather")).To(Equal([]string{"weather/city-weather", "weather/current-weather", "weather/find-location"}))
		Expect(search(w, "what is the wind speed")[0]).To(Equal("weather/current-weather"))
		Expect(run(w, "weather/city-weather", `{"city":"São Paulo"}`).Exits(0).Stdout()).To(MatchJSON(
			`{"city":"São Paulo","country":"Brazil","weather":{"temperature":21.5,"temperatureUnit":"°C","windSpeed":7,"windUnit":"km/h"}}`))
		Expect(api.Seen()).To(HaveExactElements(
			HaveField("URI", "/v1/search?count=1&language=en&name=S%C3%A3o+Paulo"),
			HaveField("URI", "/v1/forecast?current=temperature_2m%2Cwind_speed_10m&latitude=-23.5475&longitude=-46.63611&timezone=auto"),
		))
		Expect(fails(run(w, "weather/city-weather", `{"city":7}`), "invalid_request", "none").Text).To(ContainSubstring("city"))
		Expect(api.Seen()).To(HaveLen(2))
	})

	It("runs the authenticated API once its secret is set", func() {
		w, api := world.New(world.AsOrdinaryUser), serve(answering(`{"login":"me"}`))
		connectSample(w, "authenticated-http.yaml", "private-api", api)
		Expect(status(w).State).To(Equal("needs-secret"))
		Expect(fails(run(w, "private-api/current-user", "{}"), "missing_secret", "none").Data.NextAction.Command).To(Equal("troupe cap secret set private-api.api-token"))
		setSecret(w, "private-api.api-token", secret)
		Expect(status(w).Ready).To(BeTrue())
		Expect(w.OK("cap", "run", "private-api/current-user")).To(MatchJSON(`{"login":"me"}`))
		Expect(api.Seen()[0].Header.Get("Authorization")).To(Equal("Bearer " + secret))
	})
})
