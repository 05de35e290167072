package actors

import (
	"os"
	"path/filepath"
	"runtime/debug"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// maxLog is the size past which a starting daemon moves its log aside, keeping one earlier file.
const maxLog = 4 << 20

// openLog opens daemon.log. A daemon that cannot log still works. With crashes,
// the runtime's last words go there too, as such a daemon has no stderr.
func openLog(stateDir string, crashes bool) (*zap.Logger, func()) {
	path := filepath.Join(stateDir, "daemon.log")
	if info, err := os.Stat(path); err == nil && info.Size() > maxLog {
		_ = os.Rename(path, path+".1")
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return zap.NewNop(), func() {}
	}
	if crashes {
		_ = debug.SetCrashOutput(file, debug.CrashOptions{})
	}
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime = zapcore.ISO8601TimeEncoder
	core := zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(file), zap.InfoLevel)
	return zap.New(core, zap.ErrorOutput(zapcore.AddSync(file))), func() { _ = file.Close() }
}
