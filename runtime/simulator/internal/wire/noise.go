package wire

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/coder/websocket"
	"go.mau.fi/libsignal/ecc"
	"go.mau.fi/whatsmeow/proto/waCert"
	"go.mau.fi/whatsmeow/proto/waWa6"
	"go.mau.fi/whatsmeow/socket"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/hkdfutil"
	"go.mau.fi/whatsmeow/util/keys"
	"golang.org/x/crypto/curve25519"
	"google.golang.org/protobuf/proto"
)

// rootKey is no secret: every simulator has the same one, so a client that trusts one trusts them all.
// It also serves as the intermediate and as the server's static key.
var rootKey = sync.OnceValue(func() *keys.KeyPair {
	private := sha256.Sum256([]byte("zapflow simulator root key"))
	private[0] &= 248 // clamped, as Curve25519 signatures require
	private[31] = private[31]&127 | 64
	return keys.NewKeyPairFromPrivateKey(private)
})

// RootKey returns the public key that stands in for WhatsApp's.
func RootKey() [32]byte { return *rootKey().Pub }

// Sign signs a message with a Curve25519 key.
func Sign(key *keys.KeyPair, message []byte) []byte {
	signature := ecc.CalculateSignature(ecc.NewDjbECPrivateKey(*key.Priv), message)
	return signature[:]
}

var certChain = sync.OnceValue(func() []byte {
	cert := func(serial uint32) *waCert.CertChain_NoiseCertificate {
		details := Proto(&waCert.CertChain_NoiseCertificate_Details{
			Serial: &serial, IssuerSerial: new(serial - 1), Key: rootKey().Pub[:],
			NotBefore: new(uint64(0)), NotAfter: new(uint64(math.MaxUint32)),
		})
		return &waCert.CertChain_NoiseCertificate{Details: details, Signature: Sign(rootKey(), details)}
	}
	return Proto(&waCert.CertChain{Intermediate: cert(1), Leaf: cert(2)})
})

// responder adds to whatsmeow's handshake state a copy of the chaining key, which that keeps private
// and turns into transport keys only for the initiator.
type responder struct {
	*socket.NoiseHandshake
	chain []byte
}

func (r *responder) mix(own *keys.KeyPair, theirs []byte) error {
	secret, err := curve25519.X25519(own.Priv[:], theirs)
	if err != nil {
		return err
	}
	r.chain = hkdfutil.SHA256(secret, r.chain, nil, 32)
	return r.MixIntoKey(secret)
}

// handshake answers Noise XX, and leaves the client's identity and the transport keys in c.
func (c *Conn) handshake(ctx context.Context) error {
	noise := responder{socket.NewNoiseHandshake(), []byte(socket.NoiseStartPattern)}
	noise.Start(socket.NoiseStartPattern, socket.WAConnHeader)
	ephemeral := keys.NewKeyPair()
	if err := c.answerHello(ctx, &noise, ephemeral); err != nil {
		return fmt.Errorf("client hello: %w", err)
	}
	if err := c.readFinish(ctx, &noise, ephemeral); err != nil {
		return fmt.Errorf("client finish: %w", err)
	}
	transport := hkdfutil.SHA256(nil, noise.chain, nil, 64)
	var inErr, outErr error
	c.in.AEAD, inErr = gcmutil.Prepare(transport[:32])
	c.out.AEAD, outErr = gcmutil.Prepare(transport[32:])
	return errors.Join(inErr, outErr)
}

func (c *Conn) answerHello(ctx context.Context, noise *responder, ephemeral *keys.KeyPair) error {
	hello, err := c.readHandshake(ctx, socket.WAConnHeader)
	if err != nil {
		return err
	}
	theirs := hello.GetClientHello().GetEphemeral()
	noise.Authenticate(theirs)
	noise.Authenticate(ephemeral.Pub[:])
	if err := noise.mix(ephemeral, theirs); err != nil {
		return err
	}
	static := noise.Encrypt(rootKey().Pub[:])
	if err := noise.mix(rootKey(), theirs); err != nil {
		return err
	}
	reply := Proto(&waWa6.HandshakeMessage{ServerHello: &waWa6.HandshakeMessage_ServerHello{
		Ephemeral: ephemeral.Pub[:], Static: static, Payload: noise.Encrypt(certChain()),
	}})
	return c.ws.Write(ctx, websocket.MessageBinary, append(appendLength(nil, len(reply)), reply...))
}

func (c *Conn) readFinish(ctx context.Context, noise *responder, ephemeral *keys.KeyPair) error {
	finish, err := c.readHandshake(ctx, nil)
	if err != nil {
		return err
	}
	static, err := noise.Decrypt(finish.GetClientFinish().GetStatic())
	if err != nil {
		return err
	}
	if err := noise.mix(ephemeral, static); err != nil {
		return err
	}
	payload, err := noise.Decrypt(finish.GetClientFinish().GetPayload())
	if err != nil {
		return err
	}
	c.NoiseKey = [32]byte(static)
	return proto.Unmarshal(payload, &c.Client)
}

func (c *Conn) readHandshake(ctx context.Context, header []byte) (*waWa6.HandshakeMessage, error) {
	_, data, err := c.ws.Read(ctx)
	if err != nil {
		return nil, err
	}
	frame, ok := bytes.CutPrefix(data, header)
	if !ok || len(frame) < socket.FrameLengthSize {
		return nil, errors.New("not a WhatsApp frame")
	}
	var message waWa6.HandshakeMessage
	return &message, proto.Unmarshal(frame[socket.FrameLengthSize:], &message)
}
