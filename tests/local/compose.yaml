# For `make test-localstack`. LocalStack runs each function in a container of its own.
services:
  localstack:
    image: localstack/localstack:4.14
    ports: ["127.0.0.1:4566:4566"]
    environment:
      DISABLE_EVENTS: "1"
    volumes: ["/var/run/docker.sock:/var/run/docker.sock"]
