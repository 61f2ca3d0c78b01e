"""What the web server adds to Streamlit: the guard and the editor's routes."""
