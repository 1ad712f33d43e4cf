time_zone: America/Sao_Paulo
