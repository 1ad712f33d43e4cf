package api_test

var reconcileRows = map[string]row{
	"POST /v1/reconcile": {
		roles: "compliance", target: "/v1/reconcile?action=schedule_pix&id_column=id&amount_column=valor", mediaType: "application/octet-stream",
		body: "id;valor\nE00000000202601121432a1b2c3d4e5f;2.300,01\nE2;5,00\n",
	},
}
