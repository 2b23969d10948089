package cdn

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"io"
	"os"

	"go.mau.fi/util/random"
	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/util/cbcutil"
	"go.mau.fi/whatsmeow/util/hkdfutil"
)

const macSize = 10

// Sealed is a file with what a message says about it.
type Sealed struct {
	File
	Key, SHA256, EncSHA256 []byte
	Length                 uint64
}

func expand(key []byte, kind whatsmeow.MediaType) (iv, cipherKey, macKey []byte) {
	expanded := hkdfutil.SHA256(key, nil, []byte(kind), 80)
	return expanded[:16], expanded[16:48], expanded[48:]
}

// Encrypt reads the content once for its hashes, and encrypts it again for each download.
func Encrypt(open func() io.Reader, kind whatsmeow.MediaType) (Sealed, error) {
	key := random.Bytes(32)
	iv, cipherKey, macKey := expand(key, kind)
	sum, encSum, length, size, err := cbcutil.EncryptStream(cipherKey, iv, macKey, open(), io.Discard)
	return Sealed{Key: key, SHA256: sum, EncSHA256: encSum, Length: length, File: File{int64(size), func(to io.Writer) error {
		_, _, _, _, err := cbcutil.EncryptStream(cipherKey, iv, macKey, open(), to)
		return err
	}}}, err
}

// Plain describes content that is served as it is, as a channel's is.
func Plain(open func() io.Reader) (Sealed, error) {
	write := func(to io.Writer) error {
		_, err := io.Copy(to, open())
		return err
	}
	sum := sha256.New()
	size, err := io.Copy(sum, open())
	return Sealed{SHA256: sum.Sum(nil), Length: uint64(size), File: File{size, write}}, err
}

// Open checks and decrypts a message's file as its recipient would, and hands it to use.
func (s *Store) Open(message whatsmeow.DownloadableMessage, use func(io.ReadSeeker)) error {
	file, err := s.Get(message.GetDirectPath())
	if err != nil {
		return err
	}
	work, err := s.tempFile()
	if err != nil {
		return err
	}
	defer os.Remove(work.Name())
	defer work.Close()
	if err := file.Write(work); err != nil {
		return err
	}
	if message.GetMediaKey() != nil {
		if err := decrypt(work, file.Size, message); err != nil {
			return err
		}
	}
	if err := checkSum(work, message.GetFileSHA256()); err != nil {
		return err
	}
	use(work)
	return nil
}

func decrypt(file *os.File, size int64, message whatsmeow.DownloadableMessage) error {
	if err := checkSum(file, message.GetFileEncSHA256()); err != nil {
		return err
	}
	iv, cipherKey, macKey := expand(message.GetMediaKey(), whatsmeow.GetMediaType(message))
	mac, stated := hmac.New(sha256.New, macKey), make([]byte, macSize)
	mac.Write(iv)
	if _, err := file.ReadAt(stated, size-macSize); err != nil {
		return err
	}
	if _, err := io.Copy(mac, io.NewSectionReader(file, 0, size-macSize)); err != nil {
		return err
	}
	if !hmac.Equal(mac.Sum(nil)[:macSize], stated) {
		return errors.New("the file was not encrypted with the message's key and media type")
	}
	if err := file.Truncate(size - macSize); err != nil {
		return err
	}
	return cbcutil.DecryptFile(cipherKey, iv, file)
}

// checkSum leaves the file at its start.
func checkSum(file io.ReadSeeker, want []byte) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), want) {
		return errors.New("the file does not match the hash in the message")
	}
	_, err := file.Seek(0, io.SeekStart)
	return err
}
