package harness

import (
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// Skipper is a T that can skip.
type Skipper interface {
	T
	Skipf(format string, args ...any)
}

// Program finds a program on the PATH or by a glob. Without it the test is skipped, or fails when CI is set.
func Program(t Skipper, name string, globs ...string) string {
	t.Helper()
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	for _, glob := range globs {
		if found, _ := filepath.Glob(glob); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", name)
	}
	t.Skipf("SKIPPED: %s is not installed", name)
	return ""
}

// These ports are below those that the system hands out, so that no other test is given one while its server is down.
const firstPort, portCount = 20_000, 12_000

var (
	portOffset = rand.Int32N(portCount) // since several packages are tested at once
	portsTaken atomic.Int32
)

// FreePort returns a loopback port that nothing listens on, and that it has not returned before.
func FreePort(t T) (port string) {
	Eventually(t, "a free port", func() bool {
		port = strconv.Itoa(int(firstPort + (portOffset+portsTaken.Add(1))%portCount))
		listener, err := net.Listen("tcp", "127.0.0.1:"+port)
		if err == nil {
			Must(t, listener.Close())
		}
		return err == nil
	})
	return port
}

// Postgres is a PostgreSQL server of the test's own, with its default durability.
type Postgres struct {
	*Process
	URL            string
	t              T
	bin, dir, port string
	owner          *user.User
}

// NewPostgres starts one on an empty database.
func NewPostgres(t Skipper) *Postgres {
	t.Helper()
	initdb, err := filepath.EvalSymlinks(Program(t, "initdb", "/usr/lib/postgresql/*/bin/initdb"))
	Must(t, err)
	p := &Postgres{t: t, bin: filepath.Dir(initdb), port: FreePort(t)}
	p.URL = "postgres://zapflow@127.0.0.1:" + p.port + "/postgres?sslmode=disable"
	p.dir, err = os.MkdirTemp("", "zapflow-postgres-")
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(p.dir) })
	if os.Geteuid() == 0 { // which PostgreSQL refuses to run as
		p.owner, err = user.Lookup("nobody")
		Must(t, err)
		uid, _ := strconv.Atoi(p.owner.Uid)
		Must(t, os.Chown(p.dir, uid, -1))
	}
	if made := p.run("initdb", "--username", "zapflow", "--auth", "trust", "--no-sync", "--no-locale"); made.Wait() != 0 {
		t.Fatalf("initdb: %s", made.Output())
	}
	p.Start()
	return p
}

func (p *Postgres) run(program string, args ...string) *Process {
	return p.runAsOwner(p.t, append([]string{filepath.Join(p.bin, program), "-D", p.dir}, args...)...)
}

func (p *Postgres) runAsOwner(t T, args ...string) *Process {
	if p.owner != nil {
		args = append([]string{"setpriv", "--reuid", p.owner.Uid, "--regid", p.owner.Gid, "--clear-groups"}, args...)
	}
	return Start(t, p.dir, nil, args[0], args[1:]...)
}

// Start starts it, on the same port and data as before.
func (p *Postgres) Start() {
	p.t.Helper()
	process := p.run("postgres", "-h", "127.0.0.1", "-p", p.port, "-k", "")
	p.t.Cleanup(func() { halt(process) })
	p.Process = process
	p.Await("ready to accept connections")
}

// Halt stops it as a power cut would: it must recover from its log.
func (p *Postgres) Halt() { halt(p.Process) }

func halt(server *Process) {
	server.Signal(syscall.SIGQUIT)
	<-server.exited
}

// S3 is a SeaweedFS server of the test's own, with one bucket.
type S3 struct {
	Bucket string
	Env    []string
	client *minio.Client
	t      T
}

const s3Key, s3Secret, s3Bucket = "test-key", "test-secret", "media"

// NewS3 starts one.
func NewS3(t Skipper) *S3 {
	t.Helper()
	weed, dir, port := Program(t, "weed", filepath.Join(Root(), "bin", "seaweedfs", "bin", "weed")), t.TempDir(), FreePort(t)
	s := &S3{Bucket: "http://127.0.0.1:" + port + "/" + s3Bucket, Env: []string{"AWS_ACCESS_KEY_ID=" + s3Key, "AWS_SECRET_ACCESS_KEY=" + s3Secret}, t: t}
	args := []string{"server", "-dir", dir, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-s3", "-s3.port", port, "-master.volumeSizeLimitMB", "64", "-volume.max", "32"}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+flag, FreePort(t))
	}
	server := Start(t, dir, s.Env, weed, append(args, "-s3.port.iceberg", "0", "-master.telemetry=false")...)
	var err error
	s.client, err = minio.New("127.0.0.1:"+port, &minio.Options{Creds: credentials.NewStaticV4(s3Key, s3Secret, ""), MaxRetries: 1})
	Must(t, err)
	Eventually(t, "the S3 server", func() bool {
		if server.Exited() {
			t.Fatalf("weed ended: %s", server.Output())
		}
		return s.client.MakeBucket(t.Context(), s3Bucket, minio.MakeBucketOptions{}) == nil
	})
	return s
}

// Lookup is Env as a function.
func (s *S3) Lookup(name string) (string, bool) {
	value, found := map[string]string{"AWS_ACCESS_KEY_ID": s3Key, "AWS_SECRET_ACCESS_KEY": s3Secret}[name]
	return value, found
}

// Objects counts the files in the bucket.
func (s *S3) Objects() (count int) {
	for object := range s.client.ListObjects(s.t.Context(), s3Bucket, minio.ListObjectsOptions{Recursive: true}) {
		Must(s.t, object.Err)
		count++
	}
	return count
}
