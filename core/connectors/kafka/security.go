package kafka

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

const passwordVariable = "GUST_KAFKA_PASSWORD"

// security says where the secrets are. They are read when a task opens, so the
// machine that submits a topology need not have them.
type security struct {
	tls                       bool
	caFile, certFile, keyFile string

	mechanism                       sarama.SASLMechanism
	user, passwordEnv, passwordFile string
}

func (s security) check() error {
	switch {
	case (s.certFile == "") != (s.keyFile == ""):
		return errors.New("tls-cert and tls-key go together")
	case s.mechanism == "" && s.user+s.passwordEnv+s.passwordFile != "":
		return errors.New("a user or password needs sasl=plain, scram-sha-256 or scram-sha-512")
	case s.mechanism != "" && s.user == "":
		return errors.New("sasl needs user=NAME")
	case s.passwordEnv != "" && s.passwordFile != "":
		return errors.New("give password-env or password-file, not both")
	}
	return nil
}

func (s security) apply(c *sarama.Config) (err error) {
	c.Net.TLS.Enable = s.tls || s.caFile != "" || s.certFile != ""
	if c.Net.TLS.Enable {
		if c.Net.TLS.Config, err = s.tlsConfig(); err != nil {
			return err
		}
	}
	if s.mechanism == "" {
		return nil
	}
	hash := scram.SHA256
	if s.mechanism == sarama.SASLTypeSCRAMSHA512 {
		hash = scram.SHA512
	}
	sasl := &c.Net.SASL
	sasl.Enable, sasl.Mechanism, sasl.User = true, s.mechanism, s.user
	sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: hash} }
	sasl.Password, err = s.password()
	return err
}

func (s security) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{}
	if s.caFile != "" {
		pem, err := os.ReadFile(s.caFile)
		if err != nil {
			return nil, fmt.Errorf("tls-ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls-ca: %s holds no PEM certificate", s.caFile)
		}
	}
	if s.certFile != "" {
		cert, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
		if err != nil {
			return nil, fmt.Errorf("tls-cert and tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}

// password reads the password. Its errors never quote an option's value, because that may be the password itself.
func (s security) password() (string, error) {
	if s.passwordFile == "" {
		password := os.Getenv(cmp.Or(s.passwordEnv, passwordVariable))
		switch {
		case password != "":
			return password, nil
		case s.passwordEnv != "":
			return "", errors.New("password-env names a variable that is not set")
		}
		return "", errors.New("sasl needs a password: set $" + passwordVariable + " or give password-file=PATH")
	}
	content, err := os.ReadFile(s.passwordFile)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return "", fmt.Errorf("password-file: %w", err)
	}
	if password := strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n"); password != "" {
		return password, nil
	}
	return "", errors.New("password-file: the file is empty")
}

type scramClient struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

// Begin leaves the password unnormalised, as Kafka does.
func (c *scramClient) Begin(user, password, authzID string) error {
	client, err := c.hash.NewClientUnprepped(user, password, authzID)
	if err == nil {
		c.ClientConversation = client.NewConversation()
	}
	return err
}
