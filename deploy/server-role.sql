-- trilha postgres setup keeps the password of a role that can already log in.
\getenv password TRILHA_SERVER_PASSWORD
CREATE ROLE trilha_server LOGIN PASSWORD :'password';
