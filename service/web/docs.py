"""The API's documentation: Swagger UI from its installed package, so nothing comes from another site."""

from flask import Blueprint, current_app

from service.web.pages import render_page
from service.web.session import identify

# Open to all, as the description that it shows is.
routes = Blueprint("docs", "flask_swagger_ui", static_folder="dist", static_url_path="/static/swagger")


@routes.get("/docs")
def index() -> str:
    identify()
    api = current_app.extensions["flask-smorest"]["apis"][""]["ext_obj"]
    return render_page("docs.html", paths=api.spec.to_dict()["paths"])
