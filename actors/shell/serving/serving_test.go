package serving

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestKindOf(t *testing.T) {
	for kind, lines := range map[Kind][]string{
		Serves: {
			"npm run dev", "pkill node; cd build && PORT=1 pnpm dev -- --host 2>&1 | tee test.log", "python3.12 -m http.server 8000", "python manage.py runserver",
			"node src/server.js", "./node_modules/.bin/vite", "uv run uvicorn app:app --reload", "go run ./cmd/server", "./start.sh", "yarn start:dev || true",
			"npx serve -s build", "python3 -m http.server --directory coverage", "npx tsc --watch", "npm run test:watch", "npm test -- --watchAll", "cargo watch -x test",
			"node server.js >log & tail -f log", "uv run -- python -m http.server",
		},
		Ends: {
			"npm test", "npm run build:dev", "npx vite build", "go test ./server/...", "pytest tests/test_server.py", "node --test server", "npm install --save-dev vite",
			"npm run dev & sleep 20; curl localhost:5173", "timeout 20 npm start", "make check-server", "rg server", "vite --version", "mvn verify", "cat server.js",
			"npm install serve", "go test ./watch", "npm test -- --watchAll=false", "npx serve --help", "tail log",
		},
		Unknown: {
			`python with_server.py --server "npm run dev" --port 5173 -- python shot.py`,
			"python app.py > /dev/null", "npm test && npm start", "sed s/server/x/", "for i in 1; do npm start; done", "a=1", "(", "", `node -e "server()"`,
		},
	} {
		for _, line := range lines {
			NewWithT(t).Expect(KindOf(line)).To(Equal(kind), line)
		}
	}
}

func TestOnlyTheCommandsOwnListenersCount(t *testing.T) {
	seen := readSight(`lrwx------ 1 me me 64 Jan  1 00:00 3 -> socket:[700]
lrwx------ 1 me me 64 Jan  1 00:00 4 -> socket:[701]
stat S 1 5 5 0 -1 4194304 100 0 0 0 7 3 20 10 20 0 1 0
  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0100007F:1F90 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 700 1
   1: 0100007F:0050 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 70 1
   2: 0100007F:9C40 0100007F:0050 01 00000000:00000000 00:00000000 00000000  1000        0 701 1
`)
	NewWithT(t).Expect(seen).To(Equal(sight{addresses: []string{"127.0.0.1:8080"}, ticks: 40}))
}

func TestACommandThatIsNeverIdleIsAServerOnlyIfItKeepsItsPort(t *testing.T) {
	const pause = 5 * time.Second
	waited := func(port func(look int) int) (all time.Duration) {
		seen := history{kind: Unknown}
		for i := 1; i < 100 && seen.add(sight{addresses: []string{fmt.Sprint(":", port(i))}}, int64(i), pause) == ""; i++ {
			all += pause
		}
		return all
	}
	NewWithT(t).Expect(waited(func(int) int { return 80 })).To(Equal(busyLimit))
	NewWithT(t).Expect(waited(func(look int) int { return look / 3 })).To(Equal(99 * pause))
}
