# `docker compose up -d` serves this computer at http://localhost:5006/.
# For a lab, put PHASESCOPE_ADDRESS=0.0.0.0 in a file named .env; docs/server.md has the other settings.
services:
  phasescope:
    build: .
    restart: unless-stopped
    ports:
      - "${PHASESCOPE_ADDRESS:-127.0.0.1}:${PHASESCOPE_PORT:-5006}:5006"
    env_file:
      - path: .env
        required: false
    environment:
      # Those two choose the host's side of the port. Inside, they stay as the image has them.
      PHASESCOPE_ADDRESS: 0.0.0.0
      PHASESCOPE_PORT: "5006"
      PHASESCOPE_HOSTS: "${PHASESCOPE_HOSTS:-localhost${PHASESCOPE_ADDRESS:+,*}}"
      PHASESCOPE_PASSWORD: "${PHASESCOPE_PASSWORD:-}"
      PHASESCOPE_COOKIE_SECRET: "${PHASESCOPE_COOKIE_SECRET:-}"
    read_only: true
    tmpfs:
      - /tmp
    volumes:
      - results:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local  # which rotates its files

volumes:
  results:
